from hopscope.cli.main import main

main()
