"""Holds a process and all that it starts in a job object, which is how Windows groups them."""

import ctypes
import sys
from ctypes import wintypes

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
_PROCESS_ID_LIST, _EXTENDED_LIMITS = 3, 9
_TERMINATE, _SET_QUOTA, _SUSPEND_RESUME = 0x1, 0x100, 0x800
_QUERY, _SYNCHRONIZE = 0x1000, 0x100000
_ACCESS_DENIED, _STILL_WAITING = 5, 0x102
_KILLED_CODE = 1

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_native = ctypes.WinDLL("ntdll")


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    class _Basic(ctypes.Structure):
        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("most_processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
        )

    _fields_ = (("basic", _Basic), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST, with room for the first few hundred."""

    _fields_ = (
        ("assigned", wintypes.DWORD),
        ("listed", wintypes.DWORD),
        ("ids", ctypes.c_size_t * 512),
    )


class JobObject:
    """Takes in a process that was created suspended, and then lets it run.

    So nothing that it starts is outside the job. Windows ends them all when the job's handle
    closes, which it also does if Kodine is killed.
    """

    is_complete = True

    def __init__(self, leader: int) -> None:
        self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        try:
            limits = _Limits()
            # Without the second flag, a program that crashes waits for a click in a dialog.
            limits.basic.flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
            data = (ctypes.byref(limits), ctypes.sizeof(limits))
            _checked(_kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, *data))
            self._take_in(leader)
        except OSError:
            self.close()
            raise

    def kill(self) -> bool:
        """Ends all at once. Returns whether any was running."""
        was_running = self.is_running()
        self.kill_leader()
        return was_running

    def terminate(self) -> bool:
        """Windows has no way to ask a program without a window to end."""
        return self.kill()

    def kill_leader(self) -> None:
        """Ends the others too, since the leader may be only the launcher of the real program."""
        _kernel.TerminateJobObject(self._job, _KILLED_CODE)

    def is_running(self) -> bool:
        members = _Members()
        data = (ctypes.byref(members), ctypes.sizeof(members))
        _kernel.QueryInformationJobObject(self._job, _PROCESS_ID_LIST, *data, None)
        return any(map(_is_live_program, members.ids[: members.listed]))

    def close(self) -> None:
        _kernel.CloseHandle(self._job)

    def _take_in(self, pid: int) -> None:
        rights = _TERMINATE | _SET_QUOTA | _SUSPEND_RESUME
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(rights, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._job, process))
            if status := _native.NtResumeProcess(process):
                raise ctypes.WinError(_native.RtlNtStatusToDosError(status))
        finally:
            _kernel.CloseHandle(process)


def _is_live_program(pid: int) -> bool:
    """The host of the hidden console does not count. It ends a moment after its last program."""
    process = wintypes.HANDLE(_kernel.OpenProcess(_QUERY | _SYNCHRONIZE, False, pid))
    if not process:
        return ctypes.get_last_error() == _ACCESS_DENIED
    try:
        # A job still lists a process for a while after it has ended.
        if _kernel.WaitForSingleObject(process, 0) != _STILL_WAITING:
            return False
        path = ctypes.create_unicode_buffer(1024)
        size = wintypes.DWORD(len(path))
        _kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(size))
        return not path.value.lower().endswith("\\conhost.exe")
    finally:
        _kernel.CloseHandle(process)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
