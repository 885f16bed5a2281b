"""What requests may hold. A schema checks each field alone; `render.plan` checks them against one another."""
