"""From a study to its jobs: settings, files and resources. It needs only pydantic."""
