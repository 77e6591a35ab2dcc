"""DAG files in every format."""

import random

SAME_DAG = {
    "DOT": 'digraph { dose [role=exposure]; relief [Outcome=TRUE]\n "âge moyen" -> {dose; relief}; dose->relief }',
    "DOT, backwards": 'strict digraph "a" { relief -> dose, "âge moyen" [dir=back] "âge" + " moyen" -> dose }',
    "DOT, undirected with arrowheads": 'graph { edge [dir=forward] "âge moyen" -- dose -- relief; "âge moyen" -- relief }',
    "dagitty": 'dag { bb="0,0,1,1" dose [e,pos="0,1"] relief [o] dose <- "âge moyen" -> relief dose -> relief }',
    "dagitty, bare": '# a note\n"âge moyen" -> { dose -> relief }',
    "GML": 'Creator "x"\ngraph [ directed 1 node [id 1 label "&#226;ge moyen"] node [id 2 label "dose"] node [id 3 name "relief"]\n'
    "edge [source 1 target 2] edge [source 1 target 2] edge [source 1 target 3] edge [source 2 target 3] ]",
    "fenced DOT": '# Notes\nrelief -> dose was wrong.\n```dot\ndigraph { "âge moyen" -> dose -> relief; "âge moyen" -> relief }\n```',
}


MERMAID = """---
title: a --> z
---
%%{init: {"theme": "dark"}}%%
flowchart TB
    accTitle: q --> r
    a["Age (years) #quot;now#quot;"] ==> b([Dose]):::exposure -. may help .-> c{{Relief}}
    subgraph hidden [Not recorded]
        direction LR
        u((U)) & v>V] --->|"a|b"| c
    end
    a -- raises --> x-ray; x-ray e1@--> ending[(Store)]
    e1@{ animate: true }
    w@{ shape: rect, label: "Weight" } <--> c
    b ~~~ w
    class u, v latent
    class c outcome
    classDef latent fill:#fff,stroke:#000;
    style a fill:#f9f
    click a "https://example.org"
"""


def random_dot(seed):
    chance = random.Random(seed)

    def name(index):
        spelling = chance.choice(["n{}", '"n{}"', '"n" + "{}"', "n{}:port", "n{}:p:ne", '"n\\\n{}"'])
        return spelling.format(index)

    def attributes(options):
        chosen = chance.sample(options, chance.randint(0, 2))
        return chance.choice([", ", " ", ";", "]["]).join(chosen).join("[]") if chosen else ""

    def operand(indices):
        names = [name(index) for index in chance.sample(indices, chance.randint(1, 2))]
        return chance.choice(["{{{}}}".format(" ".join(names)), ", ".join(names), names[0], f"subgraph {{{names[0]}}}"])

    def statements(depth):
        for _ in range(chance.randint(1, 5)):
            kind = chance.choice(["edge", "edge", "node", "default", "subgraph", "noise"])
            if kind == "edge":
                layers = [range(3), range(3, 6), range(6, 9)][: chance.randint(2, 3)]
                yield " -> ".join(map(operand, layers)) + attributes(
                    ["style=invis", "style=solid", "dir=both", "dir=forward"]
                )
            elif kind == "node":
                yield name(chance.randrange(9)) + attributes(["latent=true", "latent=false", 'label="a ] -> b"'])
            elif kind == "default":
                yield chance.choice(
                    [
                        "node [latent=true]",
                        "NODE [latent=false]",
                        "edge [dir=both]",
                        'Edge [style="invis"]',
                        "edge [dir=forward]",
                    ]
                )
            elif kind == "subgraph" and depth < 3:
                yield f"{chance.choice(['', 'subgraph', 'subgraph a', 'SubGraph cluster_b'])} {{ {block(depth + 1)} }}"
            else:
                yield chance.choice(["rankdir=LR", "/* n8 -> n0 */ n0", "// n8 -> n0\nn1", "graph [ranksep=.5]"])

    def block(depth):
        return "".join(statement + chance.choice([";", "\n", " ;\n"]) for statement in statements(depth))

    return f"{chance.choice(['', 'strict '])}digraph G {{ n0; {block(0)} }}"
