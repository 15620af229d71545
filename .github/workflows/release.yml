# Builds each installer on its own system and tests it there. A version tag also drafts a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux, runner: ubuntu-24.04 }
          - { system: windows, runner: windows-2022 }
          - { system: macos, runner: macos-26 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install NSIS
        if: matrix.system == 'windows'
        shell: pwsh
        run: |
          choco install nsis --yes --no-progress
          Add-Content $env:GITHUB_PATH "${env:ProgramFiles(x86)}\NSIS"

      # Code signing goes here: add a step that loads the unit's certificate, and set these repository variables
      # to a command that signs the path given after it. Without them the installers are unsigned.
      - name: Build
        env:
          TRIALTOOL_SIGN: ${{ matrix.system == 'windows' && vars.WINDOWS_SIGN || matrix.system == 'macos' && vars.MACOS_SIGN || '' }}
        run: python packaging/build.py ${{ matrix.system }}

      - name: Test on Linux
        if: matrix.system == 'linux'
        run: sudo "$(command -v python)" packaging/verify.py --only debian
      - name: Test on Windows
        if: matrix.system == 'windows'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          Start-Process -Wait (Get-Item build/dist/*-setup.exe) /S
          $trialtool = "$env:LOCALAPPDATA\Programs\trialtool\bin\trialtool.exe"
          New-Item -ItemType Directory build/evidence
          & $trialtool selfcheck --report build/evidence/windows-selfcheck.txt
          & $trialtool simulate --trials 24
      - name: Test on macOS
        if: matrix.system == 'macos'
        run: |
          hdiutil attach -mountpoint build/mounted build/dist/*.dmg
          trialtool=build/mounted/trialtool.app/Contents/MacOS/trialtool
          mkdir build/evidence
          "$trialtool" selfcheck --report build/evidence/macos-selfcheck.txt
          "$trialtool" simulate --trials 24
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: |
            build/dist/trialtool-*
            build/evidence/*

  release:
    # A system whose build or test fails uploads nothing, and holds up none of the others.
    if: ${{ !cancelled() && github.ref_type == 'tag' }}
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum trialtool-* > SHA256SUMS)
          notes=""
          for system in linux windows macos; do
            grep -q -- "-$system-" dist/SHA256SUMS || notes+="There is no $system installer: its build or test failed. "
          done
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes --notes "$notes" \
            dist/* evidence/*
