from trialtool.cli import main

raise SystemExit(main())
