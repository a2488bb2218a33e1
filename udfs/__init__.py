"""Thin Flink functions: state, timers and metrics around `pipeline` and `models`."""
