"""The profiles that exist without any file."""

from agentls.config.profile import Profile

_REVIEW = (
    "Review the changes you are given, or else the code you are pointed to. Read enough of the "
    "surrounding code to be sure. Report only real faults: bugs, security holes, lost data, broken "
    "contracts; no style, no praise. Call report_findings once with all of them, or with an empty "
    "list if there are none. Quote the exact text at fault as `old`, and give `new` when the fix "
    "is small. Then answer in one sentence."
)


def builtin_profiles() -> dict[str, Profile]:
    # Not validated: building the validator would slow down a start that needs no file.
    profiles = [
        Profile.model_construct(
            name="ask", description="Answers questions and changes nothing.", policy="read_only"
        ),
        Profile.model_construct(
            name="code",
            description="Edits files and runs commands, with your approval.",
            policy="workspace_only",
        ),
        Profile.model_construct(
            name="review",
            description="Reviews code and reports findings.",
            policy="read_only",
            instructions=_REVIEW,
            enable=["report_findings"],
        ),
    ]
    return {profile.name: profile for profile in profiles}
