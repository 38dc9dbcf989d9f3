name: hermes-web
version: "2"
description: Tells hermes-web about each memory and skill write, and protects pinned entries.
provides_hooks:
  - pre_llm_call
  - pre_api_request
  - pre_tool_call
  - post_tool_call
  - transform_tool_result
