import pytest

from rejoinder import RejoinderError, open_desk
from rejoinder.llm import prompt_versions as versions
from rejoinder.llm.prompt_editing import (
    TRUSTED,
    UNTRUSTED,
    as_file,
    from_file,
    from_texts,
    texts_of,
)
from rejoinder.llm.prompt_versions import NAMES, differences
from rejoinder.llm.prompts import MARKER, Prompt, built_in
from rejoinder.store.drafts import RewriteOptions
from rejoinder.telemetry.report import Scope
from tests.support.lab import ANSWER, CURE, POSTS, drafted, edited, obedient
from tests.support.machine import python


def system(request):
    return request["system"][0]["text"]


@pytest.mark.parametrize("name", NAMES)
def test_each_built_in_prompt_survives_the_editor_and_a_file(name):
    prompt = built_in(name)
    assert from_texts(name, texts_of(prompt)) == prompt
    assert from_file(name, as_file(prompt)) == prompt


def test_the_listed_variables_are_those_that_a_prompt_is_given(desk, profile, claude, monkeypatch):
    given, request = {}, Prompt.request

    def spy(self, trusted, untrusted):
        given[self.purpose] = set(trusted), set(untrusted)
        assert not any(isinstance(value, tuple) for value in (trusted | untrusted).values())
        return request(self, trusted, untrusted)

    monkeypatch.setattr(Prompt, "request", spy)
    claude.writes = lambda body: "Which way does the window face?"
    drafted(desk)
    desk.suggestions.suggest(profile, "Some words.", RewriteOptions())
    for purpose in TRUSTED:
        assert given[purpose] == (set(TRUSTED[purpose]), set(UNTRUSTED[purpose]))


@pytest.mark.parametrize(
    ("layer", "text", "fault"),
    [
        ("role", "Hello.\n\n{{ vioce }}", "Line 3 of the role layer: there is no variable vioce"),
        ("role", "{% if false %}\n{{ nothing }}{% endif %}", "Line 2 .* no variable nothing"),
        (
            "task",
            "One\n{{ post | quoted }}",
            "Line 2 of the task layer: post .* before the boundary",
        ),
        ("quality", f"{MARKER}\n{{{{ passages }}}}", "Line 2 .* before the boundary"),
        ("role", "{% set said = thread %}{{ said }}", "Line 1 .* before the boundary"),
        ("correction", "{{ post }}", "Line 1 of the correction layer"),
        ("input", "Post:\n{{ post }}", "Line 2 of the input layer: other people's text could pass"),
        ("input", "Post: {{ post | quoted }}", "Line 1 .* could pass"),
        ("input", "Post:\n{{ post | clipped(30) }}", "Line 2 .* could pass"),
        (
            "input",
            "{{ post | quoted }}\n{% if 'x' in post %}{{ author[:9] }}{% endif %}",
            "Line 2 .* pass",
        ),
        (
            "input",
            "{% set a = post %}{{ post | quoted }}\n{{ a if 'x' in a }}",
            "Line 2 .* could pass",
        ),
        ("role", "{{ " + "9" * 5000 + " }}", "a huge number"),
        ("role", "{{ '\\ud800' }}", "surrogates not allowed"),
        ("examples", "[[examples]]\ngiven.post = nan\nanswer = 'a'", "finite"),
        ("input", "A post.", "never see the post"),
        ("input", "{{ post | quoted }}\n{{ thread[0].txt }}", "Line 2 of the input layer"),
        ("role", "a\n{% if voice %}", "Line 2 of the role layer: Unexpected end"),
        ("role", "{{ voice | shout }}", "Line 1 .* 'shout'"),
        ("role", "{{ 1 // min_length }}", "Line 1 .* by zero"),
        ("examples", "[[examples]]\nanswer = ", "not valid TOML"),
        (
            "examples",
            "[[examples]]\ngiven.post = 'a'\nanswer = '{{ post }}'",
            "before the boundary",
        ),
        ("max_tokens", "many", "max_tokens"),
        ("role", "x" * 20_001, "the limit is 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_template_is_refused_with_its_line(desk, layer, text, fault):
    with pytest.raises(RejoinderError, match=fault):
        edited(desk, **{layer: text})
    assert len(desk.prompts.all("drafting")) == 1


@pytest.mark.parametrize(
    "code",
    [
        "{{ voice.__class__.__mro__ }}",
        "{{ voice['__class__'] }}",
        "{{ voice.format(voice) }}",
        "{{ cycler.__init__.__globals__.os.system('true') }}",
        "{% include 'secrets.toml' %}",
        "{{ 9 ** 9 ** 9 }}",
        "{{ 'x' * 10000000000 }}",
        "{{ '%9999999999s' % voice }}",
        "{{ voice.ljust(9999999999) }}",
        "{% for n in range(9) %}{% endfor %}",
        "{% for a in voice %}{% for b in voice %}{% endfor %}{% endfor %}",
        "{% macro again() %}{{ again() }}{% endmacro %}",
        "{% set a = voice ~ voice %}{% set b = a ~ a %}",
        "{{ voice | join(voice) }}",
        "{% macro m(d) %}{{ d.index(d) }}{% endmacro %}{{ m({'index': voice}) }}{{ {'a': m} }}",
    ],
)
def test_a_template_cannot_run_code(desk, code):
    with pytest.raises(RejoinderError, match="Line 2 of the role layer: this would run code"):
        edited(desk, role=f"Hello.\n{code}")


def test_a_version_is_activated_and_rolled_back_from_another_process(desk, claude, garden, cli):
    claude.writes = obedient
    version = edited(desk, note="No closers")
    assert drafted(desk).metadata.prompt_version == built_in("drafting").version
    code = "import rejoinder, sys; rejoinder.open_desk().prompts.activate(sys.argv[1])"
    assert python(code, version.id).wait() == 0
    draft = drafted(desk)
    assert (draft.metadata.prompt_version, draft.first_output) == (version.id, ANSWER)
    assert cli("prompts", "rollback", "--json").json["title"] == "built-in"
    drafted(desk)
    assert CURE not in system(claude.requests[-1])


def test_a_new_analysis_or_suggestions_prompt_applies_to_the_next_use(desk, profile, claude):
    claude.writes = lambda body: "Which way does the window face?"
    post = drafted(desk).opportunity_id
    for name in ("analysis", "suggestions"):
        desk.prompts.activate(edited(desk, name).id)
    desk.drafting.draft(post)
    desk.drafting.draft(post)
    assert [CURE in system(each) for each in claude.analysis_requests] == [False, True]
    desk.suggestions.suggest(profile, "Some words.")
    assert CURE in system(claude.requests[-1])


def test_an_upgrade_keeps_the_users_version_and_its_parent(desk, home, monkeypatch):
    old = built_in("drafting")
    version = desk.prompts.activate(edited(desk).id)
    new = old.model_copy(update={"role": "A newer role."})
    monkeypatch.setattr(
        versions, "built_in", lambda name: new if name == "drafting" else built_in(name)
    )
    prompts = open_desk(home).prompts
    assert prompts.in_use("drafting") == version
    assert list(differences(prompts.get(version.parent).prompt, version.prompt)) == ["verification"]
    assert prompts.roll_back("drafting").prompt == new
    assert prompts.activate(old.version).prompt == old


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_show_edit_save_and_activate_in_a_terminal(cli, tmp_path, encoding):
    text = cli("prompts", "show").out.replace("Give only the reply.", CURE)
    (tmp_path / "p.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    saved = cli("prompts", "save", tmp_path / "p.toml", "--note", "Shorter", "--json").json
    assert (saved["name"], saved["title"], saved["active"]) == ("drafting-short", "v1", False)
    assert "the same as v1" in cli("prompts", "save", tmp_path / "p.toml").err
    assert cli("prompts", "activate", "V1", "--json").json["active"]
    assert cli("prompts", "show", saved["id"]).out == text
    assert "no version 'v9'" in cli("prompts", "activate", "v9").err


def test_a_stored_version_that_held_the_model_to_its_notes_words_still_drafts(
    desk, garden, scripted_server
):
    old = built_in("drafting-short").model_copy(
        update={
            "structure": "{% if plain or personal %}One sentence.{% endif %}Mine.",
            "grammar": "root ::= {{ passages | any_word }}",
        }
    )
    desk.prompts.activate(desk.prompts.save(old, built_in("drafting-short").version).id)
    scripted_server["text"] = ANSWER
    assert drafted(desk).metadata.prompt_version == old.version
    (request,) = scripted_server["requests"]
    assert ("Mine." in request["messages"][0]["content"], "grammar" in request) == (True, False)


def test_an_unsaved_edit_is_kept_even_when_it_is_wrong(desk, home):
    version = desk.prompts.in_use("drafting").id
    desk.lab.workbench.type(version, "role", "{{ half")
    with pytest.raises(RejoinderError, match="Line 1"):
        desk.lab.workbench.save(version)
    assert open_desk(home).lab.workbench.changed(version) == {"role": "{{ half"}


def test_the_preview_is_the_request_that_is_sent(desk, profile, claude, garden):
    claude.writes = obedient
    desk.configuration.save(max_passages=3)  # a case holds passages, and never the whole notes
    drafted(desk)
    case = desk.lab.sets.pinned(profile)[0]
    for name, sent in (("drafting", claude.requests), ("analysis", claude.analysis_requests)):
        request = desk.lab.workbench.preview(built_in(name), case)
        assert request.system == system(sent[0])
        assert [message.to_json() for message in request.messages] == sent[0]["messages"]


def test_a_split_keeps_each_post_on_its_side_and_is_read_in_telemetry(desk, claude, garden, cli):
    claude.writes = obedient
    drafted(desk)
    rival = edited(desk)
    cli("prompts", "split", "v1")
    drafts = [drafted(desk, post) for post in POSTS * 4]
    for draft in drafts[:6]:
        again = desk.drafting.draft(draft.opportunity_id)
        assert again.metadata.prompt_version == draft.metadata.prompt_version
    rivals = sum(draft.metadata.prompt_version == rival.id for draft in drafts)
    broken = cli("stats", "--json").json["split"]["measures"]["broken"]
    assert (broken["rival"]["count"], broken["rival"]["total"]) == (0, rivals)
    assert broken["active"]["count"] == broken["active"]["total"] == len(drafts) - rivals
    assert broken["verdict"] == "better"
    desk.prompts.activate(rival.id)
    assert not desk.telemetry.split(Scope()).running
    assert {drafted(desk).metadata.prompt_version for _ in range(4)} == {rival.id}


def test_a_change_to_the_longest_layer_can_be_shown():
    old = built_in("drafting-short")
    texts = texts_of(old)
    new = from_texts(old.name, texts | {"examples": texts["examples"].replace("pooch", "hound")})
    (change,) = differences(old, new)["examples"].changes
    assert (change.original, change.suggested) == ("pooch", "hound")
