"""Connections to live feeds: a receiver or a service in, lines of NMEA or JSON out."""
