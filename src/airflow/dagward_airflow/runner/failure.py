class CannotRun(BaseException):
    """The task needs something that Airflow had and this attempt lacks, so another try would not help.

    It is no `Exception`, since Airflow and many DAGs catch those and go on with a default.
    """
