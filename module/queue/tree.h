/* SPDX-License-Identifier: GPL-2.0-only */
/* An rbtree that knows both of its ends, for keys that mostly arrive in order. */
#ifndef KSHELF_QUEUE_TREE_H
#define KSHELF_QUEUE_TREE_H

#include <linux/rbtree.h>

struct ksq_tree {
	struct rb_root_cached root;
	struct rb_node *last;
};

static inline struct rb_node *ksq_tree_first(const struct ksq_tree *tree)
{
	return rb_first_cached(&tree->root);
}

/* A node goes after its equals. */
static __always_inline void ksq_tree_add(struct ksq_tree *tree, struct rb_node *node,
					 bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node *last = tree->last;

	if (last && less(node, last)) {
		rb_add_cached(node, &tree->root, less);
		return;
	}
	tree->last = node;
	rb_link_node(node, last, last ? &last->rb_right : &tree->root.rb_root.rb_node);
	rb_insert_color_cached(node, &tree->root, !last);
}

static inline void ksq_tree_erase(struct ksq_tree *tree, struct rb_node *node)
{
	/* In a red-black tree, a node with only one child has a leaf there. */
	if (node == tree->last)
		tree->last = node->rb_left ?: rb_parent(node);
	if (node == tree->root.rb_leftmost)
		tree->root.rb_leftmost = node->rb_right ?: rb_parent(node);
	rb_erase(node, &tree->root.rb_root);
}

static inline void ksq_tree_replace(struct ksq_tree *tree, struct rb_node *old, struct rb_node *new)
{
	if (old == tree->last)
		tree->last = new;
	rb_replace_node_cached(old, new, &tree->root);
}

/* The first node that is not below @key, or NULL. */
static __always_inline struct rb_node *
ksq_tree_ceiling(const struct ksq_tree *tree, const void *key,
		 bool (*below)(const struct rb_node *, const void *key))
{
	struct rb_node *node = tree->root.rb_root.rb_node, *found = NULL;

	while (node) {
		if (below(node, key)) {
			node = node->rb_right;
		} else {
			found = node;
			node = node->rb_left;
		}
	}
	return found;
}

#endif
