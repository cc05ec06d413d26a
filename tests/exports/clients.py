"""Clients that can leave in the middle of a request, and the jobs that they cause."""

from http.client import HTTPConnection

from sqlalchemy import select

from ambiscope.store.tables import Job


def ask(server, path):
    """A request that has been sent. Take its `getresponse()`, or `close()` it."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    connection.request("GET", path, headers={"Authorization": f"Bearer {server.token}"})
    return connection


def export_jobs(server, url):
    query = select(Job).where(Job.task == "export", Job.run_id == url.rpartition("/")[2])
    with server.store.read() as session:
        return session.scalars(query.order_by(Job.created_at)).all()
