from fecscope.tui.cli.main import main

main()
