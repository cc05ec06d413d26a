from email.message import Message


def name_of(response):
    """The name under which a browser would save it."""
    header = Message()
    header["Content-Disposition"] = response.raise_for_status().headers["Content-Disposition"]
    return header.get_filename()


def save(response, folder):
    path = folder / name_of(response)
    path.write_bytes(response.content)
    return path
