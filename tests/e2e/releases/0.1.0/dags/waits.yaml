# Each kind of wait.
tasks:
  retry:
    run: test -e "$BOX/ready"
    retries: 1
    retry_delay: 30m
  poll:
    run: test -e "$BOX/ready"
    poll: 30m
  ask:
    approval: Go on?
    run: echo approved
