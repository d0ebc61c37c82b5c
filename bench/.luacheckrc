-- What wrk gives to a script, calls in it, and passes between its threads.
globals = { "wrk", "setup", "init", "request", "response", "done", "client", "unexpected" }
