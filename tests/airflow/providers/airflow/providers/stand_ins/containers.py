from airflow.sdk import BaseOperator


class DockerOperator(BaseOperator):
    template_fields = ("image", "command", "environment")

    def __init__(
        self,
        *,
        image,
        command=None,
        entrypoint=None,
        environment=None,
        mounts=None,
        network_mode=None,
        mem_limit=None,
        privileged=False,
        **kwargs
    ):
        super().__init__(**kwargs)
        self.image, self.command, self.environment = image, command, environment


class KubernetesPodOperator(BaseOperator):
    template_fields = ("image", "cmds", "arguments")

    def __init__(
        self,
        *,
        image,
        cmds=None,
        arguments=None,
        env_vars=None,
        namespace=None,
        name=None,
        node_selector=None,
        do_xcom_push=False,
        **kwargs
    ):
        super().__init__(do_xcom_push=do_xcom_push, **kwargs)
        self.image, self.cmds, self.arguments = image, cmds, arguments
