"""Kafka: access, Flink's connector, a feeder, and a broker for trials."""
