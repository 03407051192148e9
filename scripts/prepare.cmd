@echo off
rem Called by the other scripts. Finds a Python and runs prepare.py with it.
setlocal
rem cmd.exe would otherwise prefer a python.exe in the caller's folder.
set NoDefaultCurrentDirectoryInExePath=1
set "is_new_enough=import sys; sys.exit(sys.version_info < (3, 11))"

set python="%KODINE_PROGRAMS%\python.exe"
if exist %python% goto found
set python=py -3
call %python% -I -c "%is_new_enough%" >nul 2>&1 <nul
if %errorlevel% equ 0 goto found
set python=python
call %python% -I -c "%is_new_enough%" >nul 2>&1 <nul
if %errorlevel% equ 0 goto found
set python=uv run --quiet --no-project --no-config --isolated --python ">=3.11" python
call uv --version >nul 2>&1 <nul
if %errorlevel% equ 0 goto found
echo Kodine needs Python 3.11 or later, or uv. Install one and put it on PATH. 1>&2
exit /b 1

:found
call %python% -I "%~dp0prepare.py" %1 <nul
exit /b %errorlevel%
