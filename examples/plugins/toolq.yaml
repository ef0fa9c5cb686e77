ToolSystem:
  MaxToolsPerRequest: 20
  # Everything in server-tools/ is loaded without being named here.
  CustomTools:
    - {Name: LoanPayment, Type: python, Path: loan.py, Timeout: 5000}
    - {Name: FormatMoney, Type: js, Path: money.js}
  PythonFunctions:
    - {Path: dates.py, Exclude: [main]}
  McpServers:
    colours: {Command: [python, colour_server.py]}
