from kapi_core.cli import main

main()
