from crossload.cli import main

raise SystemExit(main())
