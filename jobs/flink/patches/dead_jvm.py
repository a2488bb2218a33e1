"""Once the JVM has ended, Py4J calls it for every Java object that Python collects, and logs a traceback for each."""

import logging

from pyflink import java_gateway


def silence_py4j() -> None:
    for name in ("root", "py4j.java_gateway"):
        logging.getLogger(name).addFilter(lambda record: record.module != "java_gateway")


def disconnect_py4j() -> None:
    if gateway := java_gateway._gateway:
        gateway._gateway_client.is_connected = False
