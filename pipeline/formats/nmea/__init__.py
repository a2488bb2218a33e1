"""NMEA 0183: AIS sentences, with the times and stations around them."""
