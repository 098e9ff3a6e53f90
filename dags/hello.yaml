# Four tasks: one fans out to two, and the last joins them.
#   dagward trigger hello --wait
name: Count the words in a text
description: A first DAG. It has no schedule, so it runs when you trigger it.

tasks:
  write:
    # Tasks of one run share the folder $DAGWARD_RUN_DIR.
    run: |
      printf '%s\n' "green means the work got done" "no crash loses or repeats a task" > "$DAGWARD_RUN_DIR/text"
      cat "$DAGWARD_RUN_DIR/text"

  count_words:
    needs: write
    # A name=value line in $DAGWARD_OUTPUT is stored with the run.
    run: |
      wc -w < "$DAGWARD_RUN_DIR/text" > "$DAGWARD_RUN_DIR/words"
      echo "words=$(cat "$DAGWARD_RUN_DIR/words")" >> "$DAGWARD_OUTPUT"

  count_lines:
    needs: write
    run: |
      wc -l < "$DAGWARD_RUN_DIR/text" > "$DAGWARD_RUN_DIR/lines"
      echo "lines=$(cat "$DAGWARD_RUN_DIR/lines")" >> "$DAGWARD_OUTPUT"

  report:
    needs: [count_words, count_lines]
    run: echo "$(cat "$DAGWARD_RUN_DIR/words") words on $(cat "$DAGWARD_RUN_DIR/lines") lines"
