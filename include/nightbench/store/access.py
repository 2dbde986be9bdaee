"""How S3 is reached."""

from typing import Self

from nightbench.model.connection import Connections
from nightbench.model.section import Secret, Section


class S3Access(Section):
    """The `[s3]` section. Whatever it leaves unset, boto3 finds in its usual places."""

    endpoint: str | None = None
    region: str | None = None
    conn_id: str | None = None
    access_key_id: Secret | None = None
    secret_access_key: Secret | None = None
    session_token: Secret | None = None

    def with_connection(self, connections: Connections) -> Self:
        """Filled in from the AWS connection, if one is named and can be looked up."""
        connection = connections(self.conn_id) if self.conn_id else None
        if connection is None:
            return self
        given = {
            "endpoint": connection.extra.get("endpoint_url"),
            "region": connection.extra.get("region_name"),
            "access_key_id": connection.login or connection.extra.get("aws_access_key_id"),
            "secret_access_key": connection.password or connection.extra.get("aws_secret_access_key"),
            "session_token": connection.extra.get("aws_session_token"),
        }
        own = {key: value for key, value in self if value is not None}
        return self.model_validate({key: value for key, value in given.items() if value} | own)
