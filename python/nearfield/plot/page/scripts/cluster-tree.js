// The tree of clusters, with their counts among the filtered rows. It selects and renames them.

import { formatColor } from "./colors.js";
import {
  addKeyHandlers,
  createElement,
  createSpan,
  createSwatch,
  formatCount,
  formatInteger,
  getElement,
  replaceItems,
} from "./dom.js";
import { batchByFrame } from "./signal.js";

const MAX_INITIAL_NODES = 16;
const MAX_CHILDREN = 500;

// Returns the roots. A cluster with one child has the same rows as it, so the two share a node.
function buildTree(levels) {
  const root = { children: [] };
  let parents = [];
  for (const level of levels) {
    const nodes = [];
    for (const code of level.clusters) {
      const parent = parents[level.parents?.[code]] ?? root;
      parent.children.push(nodes[code] = { members: [{ level, code }], children: [] });
    }
    parents = nodes;
  }
  function mergeOnlyChildren(node, parent) {
    const getSize = ({ members: [{ level, code }] }) => level.sizes[code];
    while (node.children.length === 1 && getSize(node.children[0]) === getSize(node)) {
      node.members.push(...node.children[0].members);
      node.children = node.children[0].children;
    }
    Object.assign(node, { parent, depth: parent ? parent.depth + 1 : 0, isExpanded: false });
    for (const child of node.children) mergeOnlyChildren(child, node);
  }
  for (const node of root.children) mergeOnlyChildren(node, null);
  return root.children;
}

export function connectClusterTree({ dataset, selection, store, colorColumn, columnChanged }) {
  const tree = getElement("tree"), roots = buildTree(dataset.levels);
  if ((getElement("clusters").hidden = !roots.length)) return;
  let visibleNodes = [], focusedNode = roots[0], countsByLevel = new Map();

  const listVisibleNodes = (nodes) =>
    nodes.slice(0, MAX_CHILDREN)
      .flatMap((node) => [node, ...(node.isExpanded ? listVisibleNodes(node.children) : [])]);
  const getSelectedNodes = () => selection.filters.get(tree)?.nodes ?? [];
  const getItem = (node) => tree.children[visibleNodes.indexOf(node)];

  // Returns the member whose name the node shows: that of the table's column, if it has one.
  const getNamedMember = ({ members }) =>
    members.find(({ level }) => level === dataset.defaultLevel) ?? members[0];

  function getName(node) {
    const { level, code } = getNamedMember(node);
    return level.getName(code);
  }

  // A node below the colored level has the color of its ancestor. One above it has none.
  function findColor(node) {
    const member = node?.members.find(({ level }) => level === colorColumn.value);
    return member
      ? formatColor(member.level.getColor(member.code))
      : node && findColor(node.parent);
  }

  function getCount({ members: [{ level, code }] }) {
    if (!countsByLevel.has(level)) {
      countsByLevel.set(level, level.countEntries(selection.getMaskWithout(tree)));
    }
    return countsByLevel.get(level)[code];
  }

  function createItem(node) {
    const name = getName(node), count = getCount(node), color = findColor(node);
    const item = createElement(
      "div",
      {
        className: count ? "item" : "item empty",
        role: "treeitem",
        title: name,
        tabIndex: node === focusedNode ? 0 : -1,
        ariaLevel: node.depth + 1,
        ariaSelected: getSelectedNodes().includes(node),
        ariaExpanded: node.children.length ? node.isExpanded : null,
      },
      createSpan("expander", ""),
      color ? createSwatch(color) : "",
      createSpan("name", name),
      createSpan("count", formatInteger(count)),
    );
    item.style.paddingLeft = `${4 + 12 * node.depth}px`;
    return item;
  }

  function renderTree() {
    if (tree.querySelector("input")) return;
    visibleNodes = listVisibleNodes(roots);
    replaceItems(tree, visibleNodes.map(createItem));
  }

  function focusNode(node) {
    if (!node) return;
    getItem(focusedNode)?.setAttribute("tabindex", -1);
    Object.assign(getItem(focusedNode = node), { tabIndex: 0 }).focus();
  }

  function setExpanded(node, isExpanded) {
    node.isExpanded = isExpanded;
    renderTree();
  }

  // Selecting the only selected node clears the filter.
  function selectNode(node, isAdditive) {
    const previous = getSelectedNodes(), others = previous.filter((other) => other !== node);
    const isToggledOff = previous.includes(node) && (isAdditive || !others.length);
    const nodes = [...(isAdditive ? others : []), ...(isToggledOff ? [] : [node])];
    function computeMask() {
      const mask = new Uint8Array(dataset.rowCount);
      for (const { members: [{ level: { codes }, code }] } of nodes) {
        for (let row = 0; row < mask.length; row++) if (codes[row] === code) mask[row] = 1;
      }
      return mask;
    }
    const description = nodes.length === 1
      ? getName(nodes[0])
      : formatCount(nodes.length, "cluster");
    selection.setFilter(tree, nodes.length ? { description, computeMask, nodes } : null);
  }

  // An empty name restores the original one.
  function startRenaming(node) {
    const input = createElement("input", { value: getName(node), ariaLabel: "Cluster name" });
    getItem(node).querySelector(".name").replaceWith(input);
    function finishRenaming(name, shouldFocus) {
      input.onblur = null;
      input.remove();
      if (name !== getName(node)) store.renameClusters(node.members, name);
      renderTree();
      if (shouldFocus) focusNode(node);
    }
    input.onblur = () => finishRenaming(input.value.trim(), false);
    addKeyHandlers(input, {
      Enter: () => finishRenaming(input.value.trim(), true),
      Escape: () => finishRenaming(getName(node), true),
    });
    for (const type of ["keydown", "click"]) {
      input.addEventListener(type, (event) => event.stopPropagation());
    }
    input.focus();
    input.select();
  }

  // A double click is detected by `detail`, since the first click replaces the item.
  tree.addEventListener("click", (event) => {
    const node = visibleNodes[[...tree.children].indexOf(event.target.closest(".item"))];
    if (!node) return;
    focusNode(node);
    if (event.target.matches("[aria-expanded] .expander")) setExpanded(node, !node.isExpanded);
    else if (event.detail === 2) startRenaming(node);
    else selectNode(node, event.shiftKey || event.ctrlKey || event.metaKey);
  });
  const moveFocus = (step) => focusNode(visibleNodes[visibleNodes.indexOf(focusedNode) + step]);
  addKeyHandlers(tree, {
    ArrowDown: () => moveFocus(1),
    ArrowUp: () => moveFocus(-1),
    ArrowRight: () => setExpanded(focusedNode, focusedNode.children.length > 0),
    ArrowLeft: () =>
      focusedNode.isExpanded ? setExpanded(focusedNode, false) : focusNode(focusedNode.parent),
    Enter: (event) => selectNode(focusedNode, event.shiftKey),
    " ": () => selectNode(focusedNode, true),
    F2: () => startRenaming(focusedNode),
  });

  const scheduleRender = batchByFrame(renderTree);
  selection.subscribe(() => {
    countsByLevel = new Map();
    scheduleRender();
  });
  colorColumn.subscribe(scheduleRender);
  columnChanged.subscribe((column) => dataset.levels.includes(column) && scheduleRender());
  // Expands the largest clusters first, level by level, while the tree stays short.
  const pending = [...roots];
  for (const node of pending) {
    if (pending.length + node.children.length > MAX_INITIAL_NODES) break;
    node.isExpanded = node.children.length > 0;
    pending.push(...node.children);
  }
  renderTree();
}
