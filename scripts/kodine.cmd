@echo off
rem Runs the kodine command from this checkout, in the caller's folder.
setlocal
set "KODINE_PROGRAMS=%~dp0..\.venv\Scripts"
if defined KODINE_VENV set "KODINE_PROGRAMS=%KODINE_VENV%\Scripts"
call "%~dp0prepare.cmd"
if %errorlevel% neq 0 exit /b 1
"%KODINE_PROGRAMS%\kodine.exe" %*
exit /b %errorlevel%
