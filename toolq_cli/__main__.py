from toolq_cli.main import main

main(prog_name="toolq")
