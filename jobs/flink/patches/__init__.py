"""Each change to how PyFlink, Beam or the Kafka connector behaves. A file says why it is needed.

They rely on the pinned versions. `tests/jobs/test_patches.py` shows that each one takes effect.
"""
