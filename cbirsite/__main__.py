from cbirsite.cli import main

raise SystemExit(main())
