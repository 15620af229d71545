@echo off
rem run opens the app on the simulated example; run test runs the tests; anything else goes to trialtool.
where py >nul 2>nul
if errorlevel 1 (python "%~dp0scripts\run.py" %*) else (py -3 "%~dp0scripts\run.py" %*)
