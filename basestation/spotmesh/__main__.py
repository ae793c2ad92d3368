from spotmesh.cli import main

main()
