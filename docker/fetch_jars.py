"""Fetches the jars while the image is built, so that it needs neither Maven nor a network to start."""

from pathlib import Path

import pyflink

from jobs.flink.libraries import S3_PLUGIN, connector_jars
from jobs.flink.patches.channels import channels_jar
from jobs.java import jars

connector_jars()
channels_jar()
plugin = Path(pyflink.__file__).with_name("plugins") / "s3"
plugin.mkdir()
(plugin / "s3.jar").symlink_to(jars(S3_PLUGIN)[0])  # Flink does not look into a linked folder
