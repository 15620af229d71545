; The per-user installer. packaging/formats.py defines TARGET, VERSION, TREE, KILOBYTES, REMOVALS and OUTPUT.
; Paths take backslashes: makensis on Linux accepts either kind, but on Windows it splits only at these.
Target ${TARGET}
Name "trialtool"
OutFile "${OUTPUT}"
RequestExecutionLevel user
ManifestDPIAware true
BrandingText "trialtool ${VERSION}"
!ifdef SIGN
  !finalize '${SIGN} "%1"' = 0
  !uninstfinalize '${SIGN} "%1"' = 0
!endif

!define REGISTRATION "Software\Microsoft\Windows\CurrentVersion\Uninstall\trialtool"
!define PROJECT "Software\Classes\trialtool.Project"
!define WINDOW "$INSTDIR\runtime\pythonw.exe"
!define OPEN "-I -X utf8 -m trialtool gui"
!define ICON "$INSTDIR\trialtool.ico"
InstallDir "$LOCALAPPDATA\Programs\trialtool"
InstallDirRegKey HKCU "${REGISTRATION}" "InstallLocation"

!include LogicLib.nsh
!include MUI2.nsh
!define MUI_ICON "${TREE}\trialtool.ico"
!define MUI_UNICON "${TREE}\trialtool.ico"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!define MUI_FINISHPAGE_RUN_PARAMETERS "${OPEN}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "trialtool will be removed. Your projects, reports and settings will stay."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse status message
  MessageBox MB_OK|MB_ICONSTOP "${message}" /SD IDOK
  SetErrorLevel ${status}
  Quit
!macroend

; A library that is in use cannot be opened for writing.
!macro RefuseIfRunning folder
  ${If} ${FileExists} "${folder}\runtime\python311.dll"
    ClearErrors
    FileOpen $0 "${folder}\runtime\python311.dll" a
    ${If} ${Errors}
      !insertmacro Refuse 3 "trialtool is running. Save your work, close it and try again."
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

!macro EditPath action
  nsExec::ExecToLog '"$INSTDIR\runtime\python.exe" -I "$INSTDIR\runtime\user_path.py" ${action} "$INSTDIR\bin"'
  Pop $0
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

!macro RefreshAssociations
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
!macroend

Section
  ; Uninstalling deletes the whole of runtime, so it must never be a folder of the user's.
  ${If} ${FileExists} "$INSTDIR\runtime\*.*"
  ${AndIfNot} ${FileExists} "$INSTDIR\trialtool.ico"
    !insertmacro Refuse 4 "$INSTDIR holds another program's files. Choose another folder."
  ${EndIf}
  !insertmacro RefuseIfRunning $INSTDIR
  ReadRegStr $1 HKCU "${REGISTRATION}" "InstallLocation"
  ${If} $1 != ""
  ${AndIf} ${FileExists} "$1\uninstall.exe"
    !insertmacro RefuseIfRunning $1
    DetailPrint "Removing the earlier version"
    ExecWait '"$1\uninstall.exe" /S _?=$1'
    Delete "$1\uninstall.exe"
    RMDir $1
  ${EndIf}

  SetOutPath $INSTDIR
  ClearErrors
  File "${TREE}\trialtool.ico"
  File /r "${TREE}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  ${If} ${Errors}
    !insertmacro Refuse 5 "Some files could not be written to $INSTDIR. Free some space, or choose another folder."
  ${EndIf}
  !insertmacro EditPath add
  ; Should this fail, the first launch does it.
  DetailPrint "Compiling the numerical kernels for this processor"
  nsExec::ExecToLog '"$INSTDIR\runtime\python.exe" -I -X utf8 -m trialtool.warm_up'
  Pop $0

  SetOutPath $PROFILE ; the shortcut's working folder
  CreateShortcut "$SMPROGRAMS\trialtool.lnk" "${WINDOW}" "${OPEN}" "${ICON}"
  WriteRegStr HKCU "Software\Classes\.trialtool" "" "trialtool.Project"
  WriteRegStr HKCU "${PROJECT}" "" "trialtool project"
  WriteRegStr HKCU "${PROJECT}\Application" "ApplicationName" "trialtool"
  WriteRegStr HKCU "${PROJECT}\DefaultIcon" "" "${ICON}"
  WriteRegStr HKCU "${PROJECT}\shell\open\command" "" '"${WINDOW}" ${OPEN} "%1"'
  !insertmacro RefreshAssociations

  WriteRegStr HKCU "${REGISTRATION}" "DisplayName" "trialtool"
  WriteRegStr HKCU "${REGISTRATION}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${REGISTRATION}" "DisplayIcon" "${ICON}"
  WriteRegStr HKCU "${REGISTRATION}" "InstallLocation" $INSTDIR
  WriteRegStr HKCU "${REGISTRATION}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${REGISTRATION}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${REGISTRATION}" "EstimatedSize" ${KILOBYTES}
  WriteRegDWORD HKCU "${REGISTRATION}" "NoModify" 1
  WriteRegDWORD HKCU "${REGISTRATION}" "NoRepair" 1
SectionEnd

Section Uninstall
  !insertmacro RefuseIfRunning $INSTDIR
  !insertmacro EditPath remove
  Delete "$SMPROGRAMS\trialtool.lnk"
  DeleteRegKey HKCU "Software\Classes\.trialtool"
  DeleteRegKey HKCU "${PROJECT}"
  DeleteRegKey HKCU "${REGISTRATION}"
  !insertmacro RefreshAssociations

  RMDir /r "$LOCALAPPDATA\trialtool\Cache\kernels"
  RMDir /r "$INSTDIR\runtime"
  !include "${REMOVALS}" ; the other files by name, since the user may have saved some beside them
  Delete "$INSTDIR\uninstall.exe"
  RMDir $INSTDIR
SectionEnd
