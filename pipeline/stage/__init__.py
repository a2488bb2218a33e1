"""The one shape of a stage: what it is built from, the batch that it is fed, and what it puts out."""
