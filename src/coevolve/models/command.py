"""A program as a chat model: the request on its standard input, the reply on its standard output."""

import asyncio
import os
import shlex
import shutil
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from coevolve.core.chat import Request
from coevolve.core.errors import InputError
from coevolve.models.function import TextModel, transcript
from coevolve.models.retry import Throttle, Transient
from coevolve.models.spec import ModelSpec

RETRIES = 2
LONGEST_OUTPUT = 2**20


class CommandModel(TextModel):
    """Runs with no shell, with the user's environment, in a new empty folder, so that a coding assistant finds no
    project to read or change. An argument that names a file of the task's `folder` is given by its whole path."""

    def __init__(self, spec: ModelSpec, throttle: Throttle, folder: Path, *, key: tuple[str | int, ...] = ()) -> None:
        retries = spec.retries if "retries" in spec.model_fields_set else RETRIES
        super().__init__(spec.label or spec.name, throttle, timeout=spec.timeout, retries=retries)
        self.fingerprint, self.key = spec.fingerprint, key
        self._arguments = [_located(argument, folder) for argument in shlex.split(spec.model)]
        if not shutil.which(self._arguments[0]):
            raise InputError(
                f"The model {self.name} runs {self._arguments[0]}, which is not an executable file here or on PATH. "
                "Install it, or give its path.",
                key=key,
            )

    async def _answer(self, request: Request) -> str:
        # Files and not pipes, which a child that the program leaves behind would hold open.
        with (
            tempfile.TemporaryDirectory(prefix="coevolve-model-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            given.write(transcript(request).encode(errors="replace"))
            given.seek(0)
            status = await self._run(folder, given, output, errors)
            text = _read(output)
            if status or not text.strip():
                said = " ".join((_read(errors) or text).split())[-400:] or "nothing"
                how = f"ended with status {status}" if status else "printed no reply"
                raise Transient(f"the command {how}, and said: {said}", billed=True)
            return text.removesuffix("\n")

    async def _run(self, folder: str, given: IO[bytes], output: IO[bytes], errors: IO[bytes]) -> int:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._arguments,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env={**os.environ, "PWD": folder},
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"The model {self.name} cannot be started: {error.strerror}.", key=self.key) from None
        try:
            return await process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def _located(argument: str, folder: Path) -> str:
    path = folder / os.path.expanduser(argument)
    return str(path.absolute()) if os.path.isfile(path) else argument


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(LONGEST_OUTPUT).decode(errors="replace")
