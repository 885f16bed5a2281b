"""What requests may hold. A schema checks each field alone; `service.plan` checks them against one another."""
