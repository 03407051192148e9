"""Starts a program apart from Kodine's terminal, with a hold on all that it will start."""

import errno
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from kodine.workspace.system import pathnames
from kodine.workspace.system.pathnames import AnyPath

Environment = Mapping[str, str] | None

if sys.platform == "win32":
    from kodine.workspace.system.command_line import batch_argv, command_line, is_batch_file
    from kodine.workspace.system.job_object import CREATE_SUSPENDED, JobObject
    from kodine.workspace.system.programs import find_program

    Tree = JobObject
    # Without these, sockets, temporary files and batch files fail in most programs.
    _NEEDED_VARIABLES = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP")

    def launch(
        argv: Sequence[str], cwd: AnyPath | None, environment: Environment, **streams: Any
    ) -> tuple["subprocess.Popen[bytes]", Tree]:
        variables = _complete(os.environ if environment is None else environment)
        argv = [_program(argv[0], cwd, variables), *argv[1:]]
        if is_batch_file(argv[0]):
            argv = batch_argv(os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe"), argv)
        process = subprocess.Popen(
            command_line(argv),
            executable=argv[0],
            cwd=cwd and os.path.normpath(cwd),
            env=variables,
            # It gets a console of its own that is never shown, so our Ctrl+C does not reach it.
            creationflags=CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
            **streams,
        )
        try:
            return process, JobObject(process.pid)
        except OSError:
            with process:
                process.kill()
            raise

    def _complete(environment: Mapping[str, str]) -> dict[str, str]:
        """Names ignore case here, so of `PATH` and `Path`, the later one counts."""
        needed = {name: os.environ[name] for name in _NEEDED_VARIABLES if name in os.environ}
        variables = [*needed.items(), *environment.items()]
        return dict({name.upper(): (name, value) for name, value in variables}.values())

    def _program(name: str, cwd: AnyPath | None, variables: Mapping[str, str]) -> str:
        """The program's whole path. Given less, Windows would look in the current folder first."""
        if os.path.dirname(name):
            name = pathnames.abspath(pathnames.join(cwd or "", name))
        path = next((value for key, value in variables.items() if key.upper() == "PATH"), None)
        if found := find_program(name, path):
            return os.path.normpath(found)
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

else:
    from kodine.workspace.system.process_tree import ProcessTree

    Tree = ProcessTree

    def launch(
        argv: Sequence[str], cwd: AnyPath | None, environment: Environment, **streams: Any
    ) -> tuple["subprocess.Popen[bytes]", Tree]:
        process = subprocess.Popen(
            argv, cwd=cwd, env=environment, start_new_session=True, **streams
        )
        return process, ProcessTree(process.pid)


def run_blocking(
    argv: Sequence[str],
    *,
    cwd: AnyPath | None = None,
    env: Environment = None,
    input: bytes | None = None,
    timeout: float | None = None,
    check: bool = False,
    capture_output: bool = True,
) -> "subprocess.CompletedProcess[bytes]":
    """As `subprocess.run`, for code outside the event loop. A timeout ends the whole tree.

    The program never reads Kodine's input. Output that is not captured is dropped.
    """
    output = subprocess.PIPE if capture_output else subprocess.DEVNULL
    source = subprocess.DEVNULL if input is None else subprocess.PIPE
    try:
        process, tree = launch(argv, cwd, env, stdin=source, stdout=output, stderr=output)
    except ValueError as error:
        raise OSError(errno.EINVAL, str(error)) from error
    with process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            tree.kill()
            raise
        finally:
            tree.close()
    done = subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)
    if check:
        done.check_returncode()
    return done
