"""conda-forge lacks the providers for PostgreSQL, Docker and Kubernetes, so these classes take their arguments."""


def provider_info():
    hook = {"connection-type": "postgres", "hook-class-name": __name__ + ".postgres.PostgresHook"}
    return {"package-name": "stand-ins", "name": "Stand-ins", "description": "", "connection-types": [hook]}
