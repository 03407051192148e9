@echo off
rem Runs the test suite on all cores. With arguments, runs pytest on those alone.
setlocal
set "KODINE_PROGRAMS=%~dp0..\.venv\Scripts"
if defined KODINE_VENV set "KODINE_PROGRAMS=%KODINE_VENV%\Scripts"
call "%~dp0prepare.cmd" dev
if %errorlevel% neq 0 exit /b 1
cd /d "%~dp0.."
set defaults=
if "%~1" == "" set defaults=-q -n auto
"%KODINE_PROGRAMS%\python.exe" -m pytest %defaults% %*
exit /b %errorlevel%
