"""The code inside a host process, where plugins run. It imports neither store.

A host and its worker exchange lines of JSON over a socket of their own. Each has an `op`:

    host    started     {pid}
    worker  load        {format, target, env, snapshot, capture}
    host    executed    {}, if Node has replaced the process. The worker repeats `load`
    host    loaded      {tools, errors, snapshot}, or refused {message}
    worker  configure   {settings, typed_settings, concurrent}
    host    configured  {problems: {tool: {cause, leaves_out}}}
    worker  call        {id, tool, arguments, caller, deadline, state, credentials}
    host    progress    {id, payload}
    host    usage       {id, payload}, which is a `UsageReport`
    host    result      {id, result, files, state, is_free, is_outdated, exhausted}
    worker  cancel      {id}
    host    stopped     {id, clean}
    zygote  exited      {cause}

A `snapshot` maps the paths of a plugin's own modules to their source. With `capture`, the host
reads them from the disk and returns a new snapshot. Without it, the host runs the one it is given.
The host captures, not the worker, so a snapshot holds no file that the plugin may not read.
"""
