"""The table of all commands, and loading them from it.

A module holds the commands of one subject, and is named like the subject's package. It is imported only
when one of its commands is used, so that each command starts quickly.
"""

from importlib import import_module

import click

# What the user types, and the `module:name` of the command or group in this package.
COMMANDS = {
    "autostart": "setup:autostart_group",
    "autostart install": "setup:install_autostart",
    "autostart status": "setup:autostart_status",
    "autostart uninstall": "setup:uninstall_autostart",
    "backup": "backup:backup_group",
    "backup create": "backup:create",
    "backup follow": "backup:follow",
    "backup restore": "backup:restore",
    "bulletin": "upkeep.graph:bulletin_command",
    "completion": "completion:completion_command",
    "demo": "pages:demo_command",
    "doctor": "doctor:doctor_command",
    "endpoint": "upkeep.assist:endpoint_group",
    "endpoint reset": "upkeep.assist:reset_endpoint",
    "endpoint set": "upkeep.assist:set_endpoint",
    "endpoint status": "upkeep.assist:endpoint_status",
    "endpoint test": "upkeep.assist:test_endpoint",
    "erase": "privacy:erase_command",
    "forget": "privacy:forget_command",
    "git": "timeline:git_command",
    "graph": "upkeep.graph:graph_group",
    "graph link": "upkeep.graph:link",
    "graph show": "upkeep.graph:show",
    "graph type": "upkeep.graph:set_type",
    "graph unlink": "upkeep.graph:unlink",
    "history": "timeline:history_group",
    "history compare": "timeline:compare",
    "history list": "timeline:list_changes",
    "history projects": "projects:projects_group",
    "history projects list": "projects:list_files",
    "history projects off": "projects:off",
    "history projects on": "projects:on",
    "history restore": "timeline:restore",
    "history revert": "timeline:revert",
    "history show": "timeline:show",
    "inbox": "inbox:inbox_group",
    "inbox approve": "inbox:approve",
    "inbox keep": "inbox:keep",
    "inbox list": "inbox:list_items",
    "inbox notices": "away:set_notices",
    "inbox reject": "inbox:reject",
    "inbox reopen": "inbox:reopen",
    "inbox review": "away:review",
    "inbox schedule": "away:schedule",
    "inbox show": "inbox:show",
    "inbox undo": "inbox:undo",
    "lessons": "upkeep.lessons:lessons_group",
    "lessons dismiss": "upkeep.lessons:dismiss",
    "lessons fix": "upkeep.lessons:fix_lesson",
    "lessons list": "upkeep.lessons:list_lessons",
    "lessons mark": "upkeep.lessons:mark",
    "lessons merge": "upkeep.lessons:merge",
    "lessons split": "upkeep.lessons:split",
    "mcp": "mcp:mcp_command",
    "memory": "memory:memory_group",
    "memory add": "memory:add",
    "memory add-refused": "upkeep.tidy:add_refused",
    "memory advise": "upkeep.assist:advise",
    "memory bring-back": "timeline:bring_back",
    "memory compact": "upkeep.tidy:compact",
    "memory dismiss": "upkeep.tidy:dismiss",
    "memory expire": "upkeep.tidy:expire",
    "memory importance": "upkeep.tidy:importance",
    "memory list": "memory:list_entries",
    "memory move": "memory:move",
    "memory overflow": "overflow:overflow_group",
    "memory overflow off": "overflow:off",
    "memory overflow on": "overflow:on",
    "memory overflow status": "overflow:show_status",
    "memory past": "timeline:show_past",
    "memory pin": "memory:pin",
    "memory pins": "memory:list_pins",
    "memory prompt": "memory:prompt",
    "memory prune": "upkeep.tidy:prune_file",
    "memory recall": "shelves:preview_recall",
    "memory refused": "upkeep.tidy:list_refused",
    "memory remove": "memory:remove",
    "memory reorder": "memory:reorder",
    "memory repair": "memory:repair",
    "memory replace": "memory:replace",
    "memory replace-everywhere": "upkeep.tidy:replace_everywhere",
    "memory shelf": "upkeep.tidy:shelf_group",
    "memory shelf budget": "shelves:set_budget",
    "memory shelf list": "upkeep.tidy:list_shelves",
    "memory shelf new": "upkeep.tidy:new_shelf",
    "memory shelf remove": "upkeep.tidy:remove_shelf",
    "memory shelf set": "shelves:set_shelf",
    "memory suggest": "upkeep.tidy:list_suggestions",
    "memory tidy": "upkeep.tidy:tidy",
    "memory to-skill": "upkeep.tidy:make_skill",
    "memory unpin": "memory:unpin",
    "memory why": "timeline:explain_entry",
    "model": "recall:model_group",
    "model download": "recall:download_model",
    "model remove": "recall:remove_model",
    "model status": "recall:model_status",
    "note": "doctor:note_group",
    "note add": "doctor:add_note",
    "note list": "doctor:list_notes",
    "note remove": "doctor:remove_note",
    "plugin": "setup:plugin_group",
    "plugin install": "setup:install_plugin",
    "plugin status": "setup:plugin_status",
    "plugin uninstall": "setup:uninstall_plugin",
    "profiles": "setup:profiles_group",
    "profiles copy-entry": "setup:copy_entry",
    "profiles copy-skill": "setup:copy_skill",
    "profiles list": "setup:list_profiles",
    "prompt": "upkeep.prompt:prompt_command",
    "provider": "providers:provider_group",
    "provider add": "providers:add",
    "provider compare": "providers:compare",
    "provider delete": "providers:delete",
    "provider export": "providers:export_items",
    "provider import": "providers:import_items",
    "provider list": "providers:list_items",
    "provider off": "providers:off",
    "provider profile": "providers:profile",
    "provider pull": "providers:pull",
    "provider push": "providers:push",
    "provider reflect": "providers:reflect",
    "provider search": "providers:search_items",
    "provider setup": "providers:set_up",
    "provider status": "providers:show_status",
    "recover": "privacy:recover_command",
    "report": "upkeep.report:report_command",
    "search": "recall:search_command",
    "secrets": "privacy:secrets_group",
    "secrets dismiss": "privacy:dismiss_finding",
    "secrets scan": "privacy:scan_home",
    "serve": "pages:serve_command",
    "sessions": "sessions:sessions_group",
    "sessions delete": "sessions:delete",
    "sessions export": "sessions:export_conversation",
    "sessions index": "sessions:index",
    "sessions list": "sessions:list_conversations",
    "sessions prune": "sessions:prune",
    "sessions review": "upkeep.assist:review_conversation",
    "sessions search": "sessions:search_messages",
    "sessions show": "sessions:show",
    "sessions summarize": "upkeep.assist:summarize",
    "settings": "setup:settings_group",
    "settings get": "setup:get_setting",
    "settings set": "setup:set_setting",
    "settings unset": "setup:unset_setting",
    "skills": "skills:skills_group",
    "skills archive": "skills:archive",
    "skills check": "skills:check",
    "skills curate": "skills:curate",
    "skills delete-file": "skills:delete_file",
    "skills deleted": "skill_history:deleted",
    "skills disable": "skills:disable",
    "skills draft": "upkeep.assist:draft_skill",
    "skills enable": "skills:enable",
    "skills export": "skills:export_skill",
    "skills forecast": "skills:forecast",
    "skills history": "skill_history:history",
    "skills import": "skills:import_skills",
    "skills list": "skills:list_skills",
    "skills match": "recall:match_skills",
    "skills merge": "upkeep.assist:merge_skills",
    "skills move": "skills:move",
    "skills new": "skills:new",
    "skills original": "skill_history:compare_original",
    "skills overlaps": "skills:overlaps",
    "skills pin": "skills:pin",
    "skills put": "skills:put",
    "skills remove": "skills:remove",
    "skills rename-file": "skills:rename_file",
    "skills repair": "skills:repair_skill",
    "skills restore": "skills:restore",
    "skills review": "upkeep.assist:review_skill",
    "skills rollback": "skill_history:rollback",
    "skills show": "skills:show",
    "skills trim": "upkeep.prompt:trim",
    "skills undo": "skill_history:undo",
    "skills unpin": "skills:unpin",
    "snapshot": "doctor:snapshot_command",
    "sync": "sync:sync_group",
    "sync forget": "sync:forget",
    "sync off": "sync:off",
    "sync setup": "sync:setup",
    "sync status": "sync:show_status",
    "watch": "app:watch_command",
}


class Context(click.Context):
    def make_formatter(self) -> click.HelpFormatter:
        from hermes_web.cli.help import Formatter  # Only the help needs it.

        return Formatter(width=self.terminal_width, max_width=self.max_content_width)


def subcommands(group: str) -> list[str]:
    """Return the words that may follow `group`, such as "memory". The top level is ""."""
    rows = (words.rpartition(" ") for words in COMMANDS)
    return sorted(name for above, _, name in rows if above == group)


def load_command(words: str) -> click.Command:
    """Import and return the command that `words` name, such as "memory list"."""
    module, name = COMMANDS[words].split(":")
    command: click.Command = getattr(import_module(f"{__name__}.{module}"), name)
    command.context_class = Context
    if isinstance(command, LazyGroup):
        command.words = words
    return command


class LazyGroup(click.Group):
    """A group whose subcommands are the rows of `COMMANDS` that add one word to its own."""

    context_class = Context
    words = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return subcommands(self.words)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            load_command(f"{self.words} {cmd_name}".strip()) if cmd_name in subcommands(self.words) else None
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in subcommands(self.words) or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        from hermes_web.cli.near_misses import NoSuchCommand  # Only a mistake needs it.

        raise NoSuchCommand(self.words, args, ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Put the commands before the options, which few people need."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from hermes_web.cli.help import write_commands  # Only the help needs it.

        write_commands(self.words, formatter)
