"""Servers that follow the published contracts of providers which cannot run offline."""

import math
import re
import uuid

from tests.providers.loopback import Loopback, route

KEY = "stand-in-key-4f9c2e71"
TIME = "2026-03-04T05:06:07Z"


class Store(Loopback):
    def __init__(self):
        super().__init__()
        self.rows = {}

    def put(self, owner, text):
        self.rows[key := uuid.uuid4().hex] = (owner, text)
        return key

    def of(self, owner, query=None):
        words = re.findall(r"\w+", (query or "").lower())
        mine = [(key, text) for key, (whose, text) in self.rows.items() if whose == owner]
        return [row for row in mine if query is None or any(word in row[1].lower() for word in words)]

    @property
    def texts(self):
        return sorted(text for _, text in self.rows.values())

    def drop(self, key):
        return {"message": "Deleted"} if self.rows.pop(key, None) else (404, {"error": "No such memory"})


def _mem0(rows):
    return [{"id": key, "memory": text, "created_at": TIME} for key, text in rows]


class Mem0Server(Store):
    """From the routes of Mem0's `server/main.py`."""

    def admits(self, call):
        return call.headers["X-API-Key"] == KEY

    @route("GET", "/memories")
    def listing(self, call):
        limit = int(call.query.get("top_k", 20))
        return {"results": _mem0(self.of(call.query["user_id"])[:limit])} if limit <= 1000 else (422, {})

    @route("GET", "/memories/([^/]+)")
    def one(self, call, key):
        owner, text = self.rows.get(key, (None, None))
        return owner and {"id": key, "memory": text, "user_id": owner}

    @route("POST", "/search")
    def search(self, call):
        return {"results": _mem0(self.of(call.body["filters"]["user_id"], call.body["query"]))}

    @route("POST", "/memories")
    def add(self, call):
        assert call.body["infer"] is False
        return {"results": [{"id": self.put(call.body["user_id"], call.body["messages"][0]["content"])}]}

    @route("DELETE", "/memories/([^/]+)")
    def delete(self, call, key):
        return self.drop(key)


class Mem0Platform(Store):
    """From Mem0's OpenAPI document."""

    def admits(self, call):
        return call.headers["Authorization"] == f"Token {KEY}"

    @route("GET", "/v1/ping/")
    def ping(self, call):
        return {"org_id": "org", "project_id": "project"}

    @route("POST", "/v3/memories/")
    def listing(self, call):
        rows, page, size = self.of(call.body["filters"]["user_id"]), *map(int, call.query.values())
        more = f"{self.url}/v3/memories/?page={page + 1}" if page * size < len(rows) else None
        return {"count": len(rows), "next": more, "results": _mem0(rows[(page - 1) * size : page * size])}

    @route("POST", "/v3/memories/search/")
    def search(self, call):
        return Mem0Server.search(self, call)

    @route("POST", "/v3/memories/add/")
    def add(self, call):
        return {"status": "SUCCEEDED", "event_id": "1", **Mem0Server.add(self, call)}

    @route("DELETE", "/v1/memories/([^/]+)/")
    def delete(self, call, key):
        return self.drop(key)

    @route("POST", "/v1/summary/")
    def summary(self, call):
        return [text for _, text in self.of(call.body["filters"]["user_id"])]


class RetainDB(Store):
    """From its server's source, where a read creates the project and a deletion takes two routes."""

    def __init__(self):
        super().__init__()
        self.projects = set()

    def admits(self, call):
        return call.headers["Authorization"] == f"Bearer {KEY}"

    def _owner(self, values, user=None):
        self.projects.add(values["project"])
        return values["project"], user or values["user_id"]

    @route("GET", "/v1/projects")
    def all_projects(self, call):
        return {"projects": [{"id": "1", "name": name, "slug": name} for name in self.projects]}

    @route("GET", "/v1/memories")
    def listing(self, call):
        rows = self.of(self._owner(call.query))[: min(int(call.query.get("limit", 50)), 200)]
        return {"memories": [{"id": key, "content": text, "createdAt": TIME} for key, text in rows]}

    @route("GET", "/v1/memory/([^/]+)")
    def one(self, call, key):
        return {"memory": {"id": key, "content": self.rows[key][1]}} if key in self.rows else (404, {})

    @route("POST", "/v1/memory/search")
    def search(self, call):
        rows = self.of(self._owner(call.body), call.body["query"])
        return {"results": [{"memory": {"id": key, "content": text}, "similarity": 1} for key, text in rows]}

    @route("POST", "/v1/memory")
    def add(self, call):
        key = self.put(self._owner(call.body), call.body["content"])
        return 201, {"success": True, "memory_id": key, "write_outcome": "created"}

    @route("DELETE", "/v1/memory/([^/]+)")
    def expire(self, call, key):
        return {"success": True} if key in self.rows else (404, {})

    @route("DELETE", "/v1/memories/([^/]+)")
    def delete(self, call, key):
        return self.drop(key)

    @route("GET", "/v1/memory/profile/([^/]+)")
    def profile(self, call, user):
        return {
            "memories": [{"id": key, "content": text} for key, text in self.of(self._owner(call.query, user))]
        }

    @route("POST", "/v1/memory/profile/([^/]+)/ask")
    def ask(self, call, user):
        return {
            "answer": " ".join(text for _, text in self.of(self._owner(call.body, user), call.body["query"]))
        }


class Supermemory(Store):
    """API v5, from its migration guide and SDK 5.0.1. It draws no memories by itself."""

    def admits(self, call):
        return call.headers["Authorization"] == f"Bearer {KEY}"

    def _rows(self, kind, space, field, query=None):
        rows = self.of((kind, space), query)
        system = {"status": "done", "createdAt": TIME, "updatedAt": TIME}
        return [{"id": key, field: text, "system": system} for key, text in rows]

    @route("GET", "/namespaces")
    def namespaces(self, call):
        return {"namespaces": [{"namespace": space} for (_, space), _ in self.rows.values()]}

    @route("POST", "/ns/([^/]+)/list/(documents|memories)")
    def listing(self, call, space, kind):
        if not any(space == whose for (_, whose), _ in self.rows.values()):
            return 404, {"error": "Namespace not found"}
        field = "content" if call.body.get("include", {}).get("content") else "unasked"
        rows = (
            self._rows("memory", space, "memory")
            if kind == "memories"
            else self._rows("document", space, field)
        )
        page, size = int(call.query["page"]), int(call.query["limit"])
        counts = {"currentPage": page, "totalItems": len(rows), "totalPages": math.ceil(len(rows) / size)}
        empty = {"documents": [], "chunks": [], "memories": []}
        return empty | {kind: rows[(page - 1) * size : page * size], "pagination": counts}

    @route("POST", "/ns/([^/]+)/document")
    def add(self, call, space):
        return {"id": self.put(("document", space), call.body["content"]), "status": "queued"}

    @route("GET", "/ns/([^/]+)/document/([^/]+)")
    def one(self, call, space, key):
        return next((row for row in self._rows("document", space, "content") if row["id"] == key), (404, {}))

    @route("DELETE", "/ns/([^/]+)/(document|memories)")
    def delete(self, call, space, kind):
        known = dict(self.of(("memory" if kind == "memories" else kind, space)))
        gone = [self.drop(key) for key in call.body["ids"] if key in known]
        errors = [{"id": key, "error": "Not found"} for key in call.body["ids"] if key not in known]
        return {"count": len(gone), "errors": errors}

    @route("POST", "/ns/([^/]+)/search")
    def search(self, call, space):
        kinds = (("memory", "memory"), ("document", "chunk"))
        found = [row for kind, field in kinds for row in self._rows(kind, space, field, call.body["query"])]
        return {"results": found, "searchTime": 1}

    @route("POST", "/ns/([^/]+)/profile")
    def profile(self, call, space):
        return {"profile": {"static": self._rows("memory", space, "memory"), "dynamic": [], "buckets": {}}}


BRV = '''
"""ByteRover's command: `curate` files a text, `query` prints matches, and a failure still exits with 0."""
import json, pathlib, sys
tree, text = pathlib.Path(".brv/context-tree/notes"), sys.argv[-1]
if sys.argv[1] == "query":
    print(*(file.read_text() for file in tree.glob("*.md") if text.split()[0] in file.read_text().lower()))
elif "offline" in text:
    print(json.dumps({"success": False, "data": {"error": "No model", "status": "error"}}))
else:
    tree.mkdir(parents=True, exist_ok=True)
    (tree / f"{len(list(tree.iterdir()))}.md").write_text(text)
    (tree / "_index.md").write_text("A summary")
    print(json.dumps({"command": "curate", "success": True, "data": {"event": "completed"}}))
'''
