"""DockerOperator and KubernetesPodOperator, as tasks with an `image`."""

import ast
import re
import shlex
from typing import Any

from dagward_airflow.importer.drafts import Keys, NeedsPython
from dagward_airflow.importer.native.commands import skip_keys
from dagward_airflow.importer.shell import script_of
from dagward_airflow.importer.templates import Parts, Translator, Value

DOCKER_ARGUMENTS = """image command entrypoint environment mounts working_dir user network_mode mem_limit force_pull
    skip_on_exit_code docker_url auto_remove api_version container_name mount_tmp_dir"""
POD_ARGUMENTS = """image cmds arguments env_vars namespace container_resources service_account_name node_selector
    tolerations affinity labels annotations image_pull_secrets image_pull_policy volumes volume_mounts env_from secrets
    skip_on_exit_code priority_class_name name random_name_suffix in_cluster get_logs on_finish_action
    is_delete_operator_pod startup_timeout_seconds log_events_on_failure config_file"""
SHELLS = ("sh", "bash", "/bin/sh", "/bin/bash")


def given(task: Any) -> dict[str, Any]:
    """The arguments as they were written, since the operators' own fields differ from version to version."""
    return {name: value for name, value in task._BaseOperator__init_kwargs.items() if value is not None}


def words_of(command: Any, translator: Translator) -> list[Parts]:
    """Docker's client splits a text as a shell would."""
    if isinstance(command, str) and command.lstrip().startswith("["):
        translator.fixed(command)
        return [translator.parts(word, is_fixed=True) for word in ast.literal_eval(command.strip())]
    if not isinstance(command, str):
        return [translator.parts(word) for word in command]
    parts = translator.parts(command)
    if not all(isinstance(part, str) or part.is_one_word for part in parts):
        raise NeedsPython("a value in its command may be several words")
    marked = "".join(part if isinstance(part, str) else f"\0{place}\0" for place, part in enumerate(parts))
    words = (enumerate(word.split("\0")) for word in shlex.split(marked))
    return [[parts[int(piece)] if place % 2 else piece for place, piece in word if piece] for word in words]


def run_list(words: list[Parts], translator: Translator) -> list[str]:
    """A value reaches the script of `sh -c` as a variable."""
    start = [translator.with_references(word) for word in words[:2]]
    if len(words) != 3 or start[0] not in SHELLS or not re.fullmatch(r"-\w*c\w*", start[1]):
        return [translator.with_references(word) for word in words]
    for part in words[2]:
        if isinstance(part, Value) and part.is_date:
            translator.native.keys.setdefault("env", {})[part.variable] = translator.with_references([part])
    return [*start, translator.with_references([script_of(words[2])])]


def add_variables(variables: Any, translator: Translator) -> None:
    if not isinstance(variables, dict):
        raise NeedsPython("its variables come from another task")
    for name, text in variables.items():
        parts = translator.parts(text)
        if len(parts) == 1 and isinstance(parts[0], Value) and not parts[0].reference:
            translator.native.keys.setdefault("secrets", {})[name] = parts[0].variable
        else:
            translator.native.keys.setdefault("env", {})[name] = translator.with_references(parts)


def skips(arguments: dict[str, Any]) -> Keys:
    codes = arguments.get("skip_on_exit_code", [])
    return skip_keys([codes] if isinstance(codes, int) else codes)


def volume_of(mount: Any, translator: Translator) -> str:
    if mount.keys() - {"Source", "Target", "Type", "ReadOnly"} or mount["Type"] not in ("bind", "volume"):
        raise NeedsPython("one of its mounts has options")
    return plain(f"{translator.fixed(mount['Source'])}:{mount['Target']}{':ro' if mount.get('ReadOnly') else ''}")


def docker(task: Any, translator: Translator) -> Keys:
    arguments = given(task)
    if not re.fullmatch(r"unix:/+(var/)?run/docker\.sock", str(arguments.get("docker_url", "unix:/run/docker.sock"))):
        raise NeedsPython("its Docker is on another machine")
    keys: Keys = {"image": translator.with_references(translator.parts(arguments["image"]))}
    entrypoint = words_of(arguments.get("entrypoint", []), translator)
    if words := entrypoint + words_of(arguments.get("command", []), translator):
        keys |= {"run": run_list(words, translator), "keep_entrypoint": not entrypoint or None}
    add_variables(arguments.get("environment", {}), translator)
    if "AIRFLOW_TMP_DIR" in str(words) or "/tmp/airflow" in str(words):
        raise NeedsPython("it uses the folder that Airflow mounts for it")
    options = [f"--network={arguments['network_mode']}"] if "network_mode" in arguments else []
    memory = str(arguments.get("mem_limit", "")).upper().removesuffix("B")
    keys |= {
        "volumes": [volume_of(mount, translator) for mount in arguments.get("mounts", ())],
        "workdir": plain(translator.fixed(arguments.get("working_dir"))),
        "user": str(translator.fixed(arguments.get("user", ""))),
        "memory": memory and memory + ("B" if memory.isdigit() else "iB"),
        "container_args": options + ["--pull=always"] * bool(arguments.get("force_pull")),
    }
    return {name: value for name, value in keys.items() if value} | skips(arguments)


def plain(value: Any) -> Any:
    """Kubernetes' objects as the API has them, with no empty field."""
    if hasattr(type(value), "attribute_map"):
        value = {name: getattr(value, field) for field, name in value.attribute_map.items()}
    if isinstance(value, dict):
        fields = {name: plain(each) for name, each in value.items() if each is not None}
        return {name: each for name, each in fields.items() if each != [] and (each != {} or name == "emptyDir")}
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if not isinstance(value, (str, int, float, type(None))) or "{{" in str(value):
        raise NeedsPython("it has a template or an object in a field that takes neither")
    return value


def pod_of(arguments: dict[str, Any], variables: list[Any]) -> Keys:
    in_variables = [each for each in arguments.get("secrets", ()) if each.deploy_type == "env"]
    mounted = [each.to_volume_secret() for each in arguments.get("secrets", ()) if each.deploy_type != "env"]
    container = plain(
        {
            "imagePullPolicy": arguments.get("image_pull_policy"),
            "resources": arguments.get("container_resources"),
            "env": variables + [each.to_env_secret() for each in in_variables if each.key],
            "envFrom": [
                *arguments.get("env_from", ()),
                *(each.to_env_from_secret() for each in in_variables if not each.key),
            ],
            "volumeMounts": [*arguments.get("volume_mounts", ()), *(mount for _, mount in mounted)],
        }
    )
    pull_secrets = arguments.get("image_pull_secrets", [])
    spec = {
        "serviceAccountName": arguments.get("service_account_name"),
        "priorityClassName": arguments.get("priority_class_name"),
        "nodeSelector": arguments.get("node_selector"),
        "tolerations": arguments.get("tolerations"),
        "affinity": arguments.get("affinity"),
        "imagePullSecrets": (
            [{"name": name} for name in pull_secrets.split(",")] if isinstance(pull_secrets, str) else pull_secrets
        ),
        "volumes": [*arguments.get("volumes", ()), *(volume for volume, _ in mounted)],
        "containers": [{"name": "task", **container}] if container else None,
    }
    return dict(plain({"metadata": {name: arguments.get(name) for name in ("labels", "annotations")}, "spec": spec}))


def pod(task: Any, translator: Translator) -> Keys:
    arguments = given(task)
    if task.do_xcom_push:
        raise NeedsPython("its XCom comes from a sidecar")
    if not arguments.get("cmds"):
        raise NeedsPython("it has no 'cmds', and Kubernetes does not tell an image's own command")
    words = words_of([*arguments["cmds"], *arguments.get("arguments", ())], translator)
    variables = arguments.get("env_vars", {})
    listed = variables if isinstance(variables, list) else []
    add_variables(
        {each.name: each.value or "" for each in listed if not each.value_from} if listed else variables or {},
        translator,
    )
    if any(
        f"$({name})" in str(words) for name in [*translator.native.keys.get("env", ()), *(each.name for each in listed)]
    ):
        raise NeedsPython("Kubernetes puts a variable into its command")
    place = plain({"namespace": arguments.get("namespace")}) | plain(
        {"pod": pod_of(arguments, [each for each in listed if each.value_from])}
    )
    translator.native.remark = "runs in the configuration's cluster, and not as root unless you add 'user: 0'"
    return {
        "image": translator.with_references(translator.parts(arguments["image"])),
        "kubernetes": translator.fixed(place) or True,
        "run": run_list(words, translator),
        **skips(arguments),
    }
