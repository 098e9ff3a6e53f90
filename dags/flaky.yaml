# Retries, a failure handler and a clean-up.
#   dagward trigger flaky --wait
#   dagward logs RUN download --attempt 1
name: A download that works on the third try

tasks:
  download:
    retries: 3
    retry_delay: 500ms
    fatal_exit_codes: [77]  # No use trying again after this one.
    run: |
      if [ "$DAGWARD_ATTEMPT" -lt 3 ]; then
        echo "error: the server answered 503" >&2
        exit 1
      fi
      echo "downloaded"

  on_failure:
    needs: download
    when: failure
    run: echo "the download failed for good"

  clean_up:
    needs: download
    when: always
    run: echo "cleaning up after $DAGWARD_UPSTREAM"
