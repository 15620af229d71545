@echo off
rem run opens the app on the simulated example; run test runs the tests; anything else goes to trialtool.
rem The arguments stay outside any brackets, since a name such as data(1).xlsx would close them.
setlocal
set "trialtool_python=py -3"
py -3 --version >nul 2>nul
if errorlevel 1 set "trialtool_python=python"
%trialtool_python% "%~dp0scripts\run.py" %*
