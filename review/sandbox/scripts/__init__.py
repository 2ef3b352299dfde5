"""Programs that Cupper places inside a job. They import nothing of Cupper's."""

from importlib.resources import files


def script(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()
