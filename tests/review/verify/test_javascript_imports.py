from review.change.git import open_repository
from review.toolchains.project import Tree
from review.verify.selection.javascript_imports import importers

# Each statement is put in a file of its own in web/src, with what it must then import.
IMPORTS = {
    "import { a } from './lib/a'": {"web/src/lib/a.ts"},
    "export * from './lib/a.js'": {"web/src/lib/a.ts"},
    "await import(/* lazy */ './lib')": {"web/src/lib/index.ts"},
    "const data = require('./data/en.json')": {"web/src/data/en.json"},
    "import text from './data/en.json?raw'": {"web/src/data/en.json"},
    "import(`./data/${language}.json`)": {"web/src/data/en.json", "web/src/data/fr.json"},
    "require('./data/' + language)": {"web/src/data/en.json", "web/src/data/fr.json"},
    "import.meta.glob('./**/*.vue')": {"web/src/Page.vue", "web/src/TheButton.vue"},
    "readFileSync(join(here, 'data', 'fr.json'))": {"web/src/data/fr.json"},
    "vi.mock('@/lib/a')": {"web/src/lib/a.ts"},
    "jest.requireActual<typeof import('x')>('helpers')": {"web/src/lib/index.ts"},
    "import 'first'": {"web/src/lib/a.ts"},
    "import '$lib/a'": {"web/src/lib/a.ts"},
    "import { sum } from '@shop/core/sum'": {"core/package.json"},
    "import '../../core/dist/index.js'": {"core/package.json"},
    "import 'lib'; import 'node:fs'": set(),
}
FILES = {
    "core/package.json": '{"name": "@shop/core", "main": "dist/index.js"}',
    "core/src/sum.ts": "",
    "core/src/sum.test.ts": "import './sum'",
    "web/package.json": '{"dependencies": {"lib": "1"}}',
    "web/tsconfig.json": '{"compilerOptions": {"baseUrl": "src", // note\n"paths": {"helpers": ["lib"],}}}',
    "web/vite.config.ts": "({alias: {'@': resolve(here, 'src'), first: './src/lib/a.ts'},\n"
    "test: {include: ['src/**'], setupFiles: ['./prepare.ts']}})",
    "web/prepare.ts": "",
    "web/page.spec.ts": "",
    "web/src/lib/a.ts": "",
    "web/src/lib/index.ts": "",
    "web/src/data/en.json": "",
    "web/src/data/fr.json": "",
    "web/src/Page.vue": "<template><the-button /></template>",
    "web/src/TheButton.vue": "",
    "broken/package.json": "[",
}


def test_every_way_to_import_a_file_is_found(repo):
    users = {f"web/src/user{number}.ts": statement for number, statement in enumerate(IMPORTS)}
    repo.commit(FILES | users)
    with open_repository(repo.root) as repository:
        found = importers(Tree.at(repository, "HEAD"))

    def imported_by(user):
        return {file for file in found if user in found[file]}

    assert {statement: imported_by(user) for user, statement in users.items()} == IMPORTS
    assert imported_by("core/package.json") == {"core/src/sum.ts"}
    assert imported_by("web/src/Page.vue") == {"web/src/TheButton.vue"}
    assert imported_by("web/vite.config.ts") == {"web/prepare.ts"}
    assert imported_by("web/page.spec.ts") == {"web/vite.config.ts"}
