<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-trialtool-project">
    <comment>trialtool project</comment>
    <icon name="trialtool"/>
    <glob pattern="*.trialtool"/>
  </mime-type>
</mime-info>
