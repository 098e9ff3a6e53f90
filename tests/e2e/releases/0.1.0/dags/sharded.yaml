# It has run, one of its cursors was set by hand, and it is paused and silenced.
schedule: "@yearly"
timezone: Asia/Seoul
description: "수집기, with a \"quote\" and a \\"
tasks:
  part:
    shards: 2
    cursor: {initial: "0", order: number}
    run: echo "cursor=$((DAGWARD_CURSOR + 1))" >> "$DAGWARD_OUTPUT"
