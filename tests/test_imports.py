"""The package's shape."""

import grimp
import networkx as nx


def test_there_is_no_import_cycle_even_for_types_or_inside_functions():
    package = grimp.build_graph("auditor", cache_dir=None)
    imports = nx.DiGraph(
        (module, other) for module in package.modules for other in package.find_modules_directly_imported_by(module)
    )
    assert len(imports) > 100
    assert [sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1] == []
